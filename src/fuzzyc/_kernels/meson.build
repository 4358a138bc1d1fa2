target = 'fuzzyc/_kernels'
py.install_sources('__init__.py', 'cpu.pyi', 'steps.pyi', 'sweep.pyi', subdir: target)

foreach name : ['cpu', 'steps']
  py.extension_module(name, name + '.pyx', dependencies: numpy, install: true, subdir: target)
endforeach

# cpu.pyx tests for exactly these features before a build is imported.
instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64' and cc.get_id() in ['gcc', 'clang']
  avx2 = ['-mavx2', '-mfma']
  avx512 = ['-mavx512f', '-mavx512vl', '-mavx512dq', '-mavx512bw', '-mprefer-vector-width=512']
  instruction_sets += {'avx2': avx2, 'avx512': avx2 + avx512}
endif

foreach instruction_set, flags : instruction_sets
  foreach precision, c_type : {'float32': 'float', 'float64': 'double'}
    name = f'sweep_@instruction_set@_@precision@'
    py.extension_module(
      name,
      'sweep.pyx',
      c_args: flags + [f'-DREAL=@c_type@'],
      cython_args: [
        '--module-name', f'fuzzyc._kernels.@name@',
        '-I', meson.current_source_dir() / precision,
      ],
      dependencies: numpy,
      install: true,
      subdir: target,
    )
  endforeach
endforeach
