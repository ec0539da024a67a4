"""Congruent feature selection, and the texture description that it was proposed for."""

from toolkit.selection.congruent import CongruentFeatureSelector
from toolkit.selection.texture import TextureDescriber

__all__ = ["CongruentFeatureSelector", "TextureDescriber"]
