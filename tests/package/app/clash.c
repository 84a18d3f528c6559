/* Names that the library uses inside itself. A program that links it may use them too. */
int cache_load;
int clock_now;
int find_installed_folder;
