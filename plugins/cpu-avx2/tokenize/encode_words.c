#include "cpu/tokenize/words_template.h"
