#include "profile/profile.h"

/* The first release ran nowhere else, and its profiles name no architecture. */
const char *profile_architecture(const struct profile *profile)
{
    return profile_string(profile, profile->recording.architecture) ?: "x86_64";
}
