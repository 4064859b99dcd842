cmocka_dep = dependency('cmocka')

subdir('standin')
subdir('driver')
subdir('fuzz')
subdir('load')
subdir('unit')
subdir('gpu')
subdir('bench')
