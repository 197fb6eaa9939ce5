from uneven.cli import main

main()
