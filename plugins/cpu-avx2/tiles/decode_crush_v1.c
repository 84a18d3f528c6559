#include "cpu/tiles/crush_v1_template.h"
