from askwell.cli.main import main

main()
