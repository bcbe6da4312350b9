/* Where TheRock builds its artifacts. BUILD_TOPOLOGY.toml only names them: `fft` is built in
 * math-libs/rocFFT, and it is a descriptor, artifact-fft.toml, that says so. */
#pragma once

/* DIRECTORY is relative to the top of the build tree. */
typedef void ArtifactVisitor(const char *artifact, const char *directory, void *context);

/* Visits what the descriptors in the checkout at TOP say. The sub-projects whose libraries an artifact holds
 * come before those of which it takes only other parts. */
void artifact_directories_visit(const char *top, ArtifactVisitor *visit, void *context);
