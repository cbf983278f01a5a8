from physgrade.cli import main

main()
