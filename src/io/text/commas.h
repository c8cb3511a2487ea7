#pragma once

#include "io/text/yaml.h"

// YAML reads [8, 1,500] as three numbers. These are for lists whose length nothing else checks.
namespace tilewright {

// Refuses such a comma in a list that has spaces after its others, or that fits a number with a
// unit, as in [1,500 MB/s].
void refuse_doubtful_commas(const Yaml& list);

// Names the first such comma at any depth. [64,128,256] is most likely a list without spaces.
void note_doubtful_comma(const Yaml& root, Notices& notices);

}  // namespace tilewright
