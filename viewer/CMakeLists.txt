# Answers from a profile.
