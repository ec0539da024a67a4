"""The paper's model: frozen VGG16 features and five scikit-learn heads."""
