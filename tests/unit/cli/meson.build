test('cli output', executable('test_output', 'test_output.c', dependencies: [cli_dep, cmocka_dep]),
     suite: 'cli')
test('cli moment', executable('test_moment', 'test_moment.c', dependencies: [cli_dep, cmocka_dep]),
     suite: 'cli')
