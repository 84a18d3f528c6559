/* An error that the compiler should place on line 4, whatever is included. */
#include "gpu/scan.clh"

#error broken on purpose
