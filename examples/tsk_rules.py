"""Predict the progress of diabetes with three rules that a person can read.

The data ships with scikit-learn (Efron, Hastie, Johnstone and Tibshirani, 2004).
"""

from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split

from fuzzyc import FuzzyCMeans, TSKRegressor, plot

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
X = X[["bmi", "bp", "s5"]].rename(columns={"bp": "pressure", "s5": "log_triglycerides"})
X_train, X_test, y_train, y_test = train_test_split(X, y.rename("progress"), random_state=0)

model = TSKRegressor(FuzzyCMeans(3), random_state=0).fit(X_train, y_train)
print(model.rules())
print(f"\nR^2 on held-out patients: {model.score(X_test, y_test):.2f}")

plot.membership_functions(model)[0].figure.savefig("rules.png")
print("wrote rules.png")
