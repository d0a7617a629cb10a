from bayplan.cli import main

main(prog_name="bayplan")
