//! Every test, in one binary so that they share devices and compiled shaders.
