from facenis.cli import main

main()
