"""`rsclass.Workbench`: a scene that stays open while its labels are edited."""
