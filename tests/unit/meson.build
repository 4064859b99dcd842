subdir('cli')
subdir('collectord')
