"""The pages of cases, evaluations, overlaps and what to build next."""
