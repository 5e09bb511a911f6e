// Built with -DINNER=NAME, so that two libraries differ in nothing but one name.

static int INNER(int value) { return value + 1; }

int entry(int value) { return INNER(value); }
