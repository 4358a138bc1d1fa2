project(
  'fuzzyc',
  'c',
  'cython',
  meson_version: '>=1.4',
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)
cc = meson.get_compiler('c')
numpy = dependency('numpy')

# Never -ffast-math: it reorders sums, hides NaN and can flush subnormals for the whole process.
add_project_arguments(
  cc.get_supported_arguments('-fno-math-errno', '-fno-trapping-math', '-ffp-contract=fast'),
  cc.get_supported_arguments('-Wno-maybe-uninitialized'),  # Cython's error paths trip it
  '-D_USE_MATH_DEFINES',  # M_LN2 and its kin, on Windows
  '-DNPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION',
  language: 'c',
)
# By default Clang leaves a loop over five arrays scalar, rather than test them for overlap.
overlap_tests = ['-mllvm', '-runtime-memory-check-threshold=32']
if cc.get_id().contains('clang') and cc.has_multi_arguments(overlap_tests)
  add_project_arguments(overlap_tests, language: 'c')
endif
if host_machine.system() == 'windows' and cc.get_id() == 'gcc'
  add_project_link_arguments('-static', language: 'c')  # users have no MinGW libraries
endif
add_project_arguments(
  '-Xboundscheck=False',
  '-Xwraparound=False',
  '-Xcdivision=True',
  '-Xinitializedcheck=False',
  '-Xauto_pickle=False',
  '-Xfreethreading_compatible=True',
  language: 'cython',
)

# `panel` vectors lie across a register block: 32 registers hold 4 x 4 sums, 16 hold 4 x 2.
panel = host_machine.cpu_family() == 'aarch64' ? 4 : 2
possible_sets = {'baseline': {'flags': [], 'bytes': 16, 'panel': panel}}
# cpu.pyx tests for exactly these features before a build is imported.
avx2 = ['-mavx2', '-mfma']
avx512 = ['-mavx512f', '-mavx512vl', '-mavx512dq', '-mavx512bw', '-mprefer-vector-width=512']
if host_machine.system() == 'windows' and cc.get_id() == 'gcc'
  avx2 += '-Wa,-muse-unaligned-vector-move'  # there, GCC spills vectors to a misaligned stack
endif
cpu_test = 'int main(void) { return __builtin_cpu_supports("avx2"); }'
if host_machine.cpu_family() == 'x86_64' and cc.links(cpu_test, args: avx2, name: 'CPU test')
  possible_sets += {
    'avx2': {'flags': avx2, 'bytes': 32, 'panel': 2},
    'avx512': {'flags': avx2 + avx512, 'bytes': 64, 'panel': 4},
  }
endif
instruction_sets = {}
foreach name, build : possible_sets
  if name in get_option('instruction_sets')
    instruction_sets += {name: build}
    add_project_arguments('-DBUILT_' + name.to_upper(), language: 'c')
  endif
endforeach

install_subdir(
  'src/fuzzyc',
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_directories: ['__pycache__'],
  exclude_files: ['_kernels/meson.build'],
)

kernels = {
  'fuzzyc/cluster/rlfcm': ['_competition', '_dendrogram', '_loops', '_valley', '_ward'],
  'fuzzyc/tsk': ['_pairs'],
}
# Built for each instruction set: the folder, the source, the modules' prefix, the precisions.
vector_kernels = [
  ['fuzzyc/image', '_filters', '_filters', ['float32', 'float64']],
  ['fuzzyc/image', '_interior', '_interior', ['float32', 'float64']],
  ['fuzzyc/tsk', '_descent', '_descent', ['float32']],
]
subdir('src/fuzzyc/_kernels')

foreach folder, names : kernels
  foreach name : names
    source = 'src' / folder / name + '.pyx'
    py.extension_module(name, source, dependencies: numpy, install: true, subdir: folder)
  endforeach
endforeach

foreach kernel : vector_kernels
  folder = kernel[0]
  foreach instruction_set, build : instruction_sets
    foreach precision : kernel[3]
      name = '_'.join(kernel[2], instruction_set, precision)
      c_type = precision == 'float32' ? 'float' : 'double'
      lanes = build['bytes'] / cc.sizeof(c_type)
      panel = build['panel']
      py.extension_module(
        name,
        'src' / folder / kernel[1] + '.pyx',
        c_args: build['flags'] + [
          f'-DREAL=@c_type@', f'-DLANES=@lanes@', f'-DPANEL=@panel@', f'-DEACH_LANE=EACH@lanes@',
        ],
        cython_args: [
          '--module-name', folder.replace('/', '.') + '.' + name,
          '-I', meson.project_source_root() / 'src/fuzzyc/_kernels' / precision,
        ],
        include_directories: 'src/fuzzyc/_kernels',
        dependencies: numpy,
        install: true,
        subdir: folder,
      )
    endforeach
  endforeach
endforeach
