foreach name, suites : {'identity': [], 'slice': [], 'sort': [],
                        'ingest': [], 'names': [], 'pace': [], 'schema': [], 'writer': ['threads']}
    program = executable('test_' + name, 'test_' + name + '.c', 'support.c',
                         dependencies: [collectord_dep, cmocka_dep])
    test('collectord ' + name, program, suite: ['collectord'] + suites)
endforeach
