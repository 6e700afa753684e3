"""What all three estimators share: budgets, seeding, progress, compilation and extras."""
