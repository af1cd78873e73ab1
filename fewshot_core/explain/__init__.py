"""Why a method answers as it does: maps of its neighbours, and labels that it doubts."""
