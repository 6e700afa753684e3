"""Classify with short formulas, on two tables that come with scikit-learn.

The tumours were measured by Wolberg, Street and Mangasarian, and the irises by Anderson.
"""

from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.model_selection import train_test_split

from skevo import SymbolicClassifier

tumours = load_breast_cancer(as_frame=True)
diagnoses = tumours.target_names[tumours.target]
X, new_X, y, new_y = train_test_split(tumours.data, diagnoses, stratify=diagnoses, random_state=0)
model = SymbolicClassifier(random_state=0).fit(X, y)
print(model.summary())
print(f"\nIt is right about {model.score(new_X, new_y):.0%} of {len(new_y)} other tumours.")

irises = load_iris(as_frame=True)
species = irises.target_names[irises.target]
model = SymbolicClassifier(max_iter=6, random_state=0).fit(irises.data, species)
print("\nAn iris is most likely of the species with the highest score:")
for name, formula in zip(model.classes_, model.formula_, strict=True):
    print(f"{name:>12}: {formula}")
