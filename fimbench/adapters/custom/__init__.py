"""Users' own miners: functions, programs and plug-ins."""
