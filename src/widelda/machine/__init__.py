"""What the computer can give a job: its memory and its cores."""
