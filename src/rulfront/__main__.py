from rulfront.cli import main

main()
