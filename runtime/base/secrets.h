/* Guesses what must not be printed, where no table of options can tell. */
#pragma once
#include "runtime/base/buffer.h"
#include "runtime/base/memory.h"

#define SECRET_STARS "******"

typedef LIST(Slice) SecretList;

/* Whether it has a word such as "password", even misspelt, or the at sign of a URL with one. */
bool text_mentions_secret(Slice text);
/* The first password in an option's value, or an empty slice: all of the value if the key says so,
 * or what follows "password=", or that of a URL's user. */
Slice password_find(const char *key, const char *value);
/* The same for a variable, whose name follows no pattern, such as AWS_SECRET_ACCESS_KEY. */
Slice password_find_in_variable(const char *name, const char *value);

/* Before any other thread starts: from now on the log and secrets_star_out() hide this text.
 * One of a few characters is not hidden, since it would be found everywhere.
 */
void secrets_register(Slice secret);
/* Returns whether the text held any. */
bool secrets_star_out(Buffer *text);
/* The same for these in place of the registered ones. */
bool secrets_star_out_listed(SecretList secrets, Buffer *text);
