from evenfold.cli import main

main()
