cmocka_dep = dependency('cmocka')

subdir('standin')
subdir('load')
subdir('unit')
subdir('gpu')
