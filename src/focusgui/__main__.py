from focusgui.cli import main

main()
