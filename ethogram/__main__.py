from ethogram.cli import main

main()
