/*
 * mallctl.c: finds a control by name, and passes values in and out.
 *
 * In a MIB a number stands for itself, and every other word for its control's place in the table.
 */
#include <errno.h>
#include <string.h>

#include "compat/jemalloc/arenas.h"
#include "compat/jemalloc/controls.h"
#include "process/boot.h"

static bool
stands_for_number(const char *word)
{
	return *word == WORD_ARENA || *word == WORD_CLASS || *word == WORD_LARGE;
}

/* How many words `name` has, if that control's name starts with them all; or else 0. */
static size_t
match(size_t place, const char *name, size_t mib[MIB_MOST_WORDS])
{
	const char *pattern = controls[place].name;

	for (size_t words = 0;; pattern++, name++) {
		size_t word = place;

		if (stands_for_number(pattern)) {
			const char *const start = name;

			for (word = 0; *name >= '0' && *name <= '9' && word <= UINT32_MAX; name++)
				word = word * 10 + (size_t)(*name - '0');
			if (name == start || !subject_take(&(struct subject){}, *pattern++, word))
				return 0;
		}
		for (; *pattern != '.' && *pattern != '\0'; pattern++, name++)
			if (*pattern != *name)
				return 0;
		mib[words++] = word;
		if (*name == '\0')
			return words;
		if (*name != '.' || *pattern != '.')
			return 0;
	}
}

static int
find(const char *name, size_t *mib, size_t *length)
{
	size_t whole[MIB_MOST_WORDS];

	for (size_t place = 0; place < control_count; place++) {
		const size_t words = match(place, name, whole);

		if (words == 0)
			continue;
		*length = min_size(*length, words);
		memcpy(mib, whole, *length * sizeof(*mib));
		return 0;
	}
	return ENOENT;
}

/* No name ends in a number. */
static const struct control *
resolve(const size_t *mib, size_t length, struct subject *subject)
{
	if (length == 0 || mib[length - 1] >= control_count)
		return NULL;
	const struct control *found = &controls[mib[length - 1]];
	const char *word = found->name;

	*subject = (struct subject){ .arena = ALL_ARENAS, .arg = found->arg };
	for (size_t i = 0; i < length; i++, word = strchrnul(word, '.')) {
		if (*word == '\0')
			return NULL;
		word += i > 0;
		if (stands_for_number(word) ? !subject_take(subject, *word, mib[i])
					    : mib[i] != mib[length - 1])
			return NULL;
	}
	return *word == '\0' ? found : NULL;
}

union value {
	uint8_t flag;
	uint32_t narrow;
	uint64_t wide;
};

/* Even into a space of the wrong size, as much as fits. */
static int
copy_out(uint64_t number, size_t size, void *old, size_t *old_size)
{
	const union value value = size == sizeof(value.flag) ? (union value){ .flag = number != 0 }
	    : size == sizeof(value.narrow) ? (union value){ .narrow = (uint32_t)number }
					   : (union value){ .wide = number };
	const int error = *old_size == size ? 0 : EINVAL;

	*old_size = min_size(*old_size, size);
	memcpy(old, &value, *old_size);
	return error;
}

static uint64_t
copy_in(const void *new, size_t size)
{
	union value value = { .wide = 0 };

	memcpy(&value, new, size);
	return size == sizeof(value.flag)  ? value.flag != 0
	    : size == sizeof(value.narrow) ? value.narrow
					   : value.wide;
}

static int
read_into(const struct control *found, const struct subject *subject, void *old, size_t *old_size)
{
	/* What the caller cannot be told of is not made. */
	if (found->creates && *old_size != found->size) {
		*old_size = 0;
		return EINVAL;
	}
	const uint64_t value = found->read(subject);

	return found->creates && value == NOT_CREATED ? EAGAIN
						      : copy_out(value, found->size, old, old_size);
}

static int
control(
    const size_t *mib, size_t length, void *old, size_t *old_size, const void *new, size_t new_size)
{
	KEEP_ERRNO;
	struct subject subject;
	const struct control *found = resolve(mib, length, &subject);
	const bool reads = old != NULL && old_size != NULL;

	if (found == NULL)
		return ENOENT;
	if ((reads && found->read == NULL) ||
	    (new != NULL && (found->write == NULL || found->size == 0)))
		return EPERM;
	if ((new != NULL && new_size != found->size) || (found->creates && !reads) ||
	    (new == NULL && found->read == NULL && found->size != 0 && !found->value_optional))
		return EINVAL;
	boot_process();
	/* The two may be one variable. */
	const uint64_t value = new != NULL ? copy_in(new, new_size) : 0;
	int error = reads ? read_into(found, &subject, old, old_size) : 0;

	if (error == 0 && (new != NULL || found->read == NULL))
		error = found->write(&subject, value);
	/* The epoch, alone, is read after the change. */
	if (error == 0 && reads && new != NULL && found == &controls[0])
		error = read_into(found, &subject, old, old_size);
	return found->is_absent ? ENOENT : error;
}

const struct jemalloc_heap uma_process_jemalloc = { &jemalloc_blocks, find, control };
