from bayplan.cli.process import run

run()
