/*
 * The colours of the SVG and HTML outputs, as 0xRRGGBB. The states adapt Okabe and Ito's palette
 * for the colour-blind, and black text is readable on every colour.
 */
#pragma once

#include "profile/profile.h"

struct swatch {
    const char *name;
    uint32_t colour;
};

const struct swatch *state_swatch(enum state state);

/* A state's for its leaf; else one for the kind of code. frame is NULL for a tree's root. */
const struct swatch *frame_swatch(const struct frame *frame, enum state leaf_state);

/* For the phases of a run, largest first. They are pale, to differ from the states. */
uint32_t phase_colour(guint index);
