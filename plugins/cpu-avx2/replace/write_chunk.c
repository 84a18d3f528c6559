#include "cpu/replace/write_template.h"
