"""The parameters and attributes that clusterers share, as their docstrings show them."""

from .._utils.docstrings import filled_from

documented = filled_from(
    {
        "n_cluster": """
            n_cluster : int
                The number of clusters R, and so of TSK rules. At most the number of rows N.
            """,
        "fuzzy_index": """
            fuzzy_index : float, "adaptive" or "auto", default="adaptive"
                m > 1. Near 1 clusters are almost hard, and a larger m shares rows more evenly.
                "adaptive" is chosen from the data, and is lowered if centres start to merge.
            """,
        "sigma_scale": """
            sigma_scale : float or "auto", default="auto"
                Multiplies each rule's standard deviations. "auto" is ``sqrt(D)``, for the D
                features that vary.
            """,
        "init": """
            init : "random" or array-like of shape (R, N), default="random"
                "random" searches a sample for a good start; an array holds the first memberships.
            """,
        "tol_iter": """
            tol_iter : int, default=100
                The most passes over the data. Running out gives a ``ConvergenceWarning``.
            """,
        "error": """
            error : float, default=1e-6
                Stop when a plain update moves no centre by more than this, relative to the RMS
                spread of the data. 0 runs exactly `tol_iter` plain updates.
            """,
        "verbose": """
            verbose : int, default=0
                Above 0, show a progress bar with the objective.
            """,
        "order": """
            order : {0, 1}, default=1
                The order of the TSK system that `transform` serves.
            """,
        "n_init": """
            n_init : int, default=1
                Random starts; the lowest objective wins.
            """,
        "robust_n_init": """
            n_init : int, default=1
                Multiplies the number of seedings from which the first robust fit takes the best.
            """,
        "initial_centers": """
            initial_centers : array-like of shape (R, D), default=None
                A start in the units of X, in place of `init`.
            """,
        "antecedent": """
            antecedent : {"gaussian", "fcm"}, default="gaussian"
                Whether `transform` weighs rows by `firing_levels` or by `predict`.
            """,
        "random_state": """
            random_state : int, Generator, RandomState or None, default=None
                Seeds the random starts. NumPy's global generator is never used.
            """,
        "n_threads": """
            n_threads : int, default=None
                By default ``OMP_NUM_THREADS`` at import, or else the usable cores. No result
                depends on it.
            """,
        "fuzzy_index_": """
            fuzzy_index_ : float
                The m in use.
            """,
        "attributes": """
            cluster_centers_ : ndarray of shape (R, D)
                The centres, in the units of X.
            sigma_ : ndarray of shape (R, D)
                The widths of the rules' Gaussians: `sigma_scale_` standard deviations.
            sigma_scale_ : float
                The `sigma_scale` in use.
            labels_ : array of shape (N,)
                Of the training rows. After a fit on a Dask array, lazy and left out of pickles.
            objective_ : float
                The objective at `cluster_centers_`.
            objective_history_ : ndarray of shape (n_iter,)
                After each pass, the objective of the last accepted point.
            n_iter_ : int
                The solver's passes, rejected ones too. Seeding and labelling are not counted.
            converged_ : bool
                Whether `error` was reached.
            n_features_in_ : int
                The number of features D.
            feature_names_in_ : ndarray of shape (D,)
                The names of the columns, if X had strings for them.
            """,
    }
)
