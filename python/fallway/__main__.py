from _fallway import run_command

run_command()
