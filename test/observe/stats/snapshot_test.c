/*
 * snapshot_test.c: a snapshot's text, and the readers of uma stat on good and on damaged bytes.
 */
#include <fcntl.h>
#include <string.h>
#include <uma/vcpu.h>
#include <unistd.h>

#include "cli/saved.h"
#include "image.h"
#include "known.h"
#include "observe/stats/text.h"
#include "support/proc.h"
#include "support/test.h"

#define EVERY_PART (UMA_PRINT_ZONES | UMA_PRINT_TYPES | UMA_PRINT_KEGS | UMA_PRINT_SUMMARY)

extern const char __ehdr_start[];

static int own_memory;
static struct random damage;
static size_t damage_one_in, reads;

/* Lasts until the next call. */
static const char *
text_of(const struct uma_snapshot *snapshot, unsigned parts)
{
	static char *text;
	size_t length;

	free(text);
	FILE *stream = open_memstream(&text, &length);

	assert_int_equal(uma_snapshot_print(snapshot, stream, parts), 0);
	assert_int_equal(fclose(stream), 0);
	for (const unsigned char *at = (const unsigned char *)text; *at != '\0'; at++)
		assert_true(*at == '\n' || (*at >= ' ' && *at != 0x7f));
	return text;
}

static void
assert_has(const char *text, const char *part)
{
	if (strstr(text, part) == NULL)
		fail_msg("no \"%s\" in:\n%s", part, text);
}

static void
tables_have_freebsds_form(void **state)
{
	const char *text = text_of(*state, UMA_PRINT_ZONES);

	assert_ptr_equal(text,
	    strstr(text,
		"ITEM                   SIZE   LIMIT     USED     FREE      REQ FAIL SLEEP XDOM\n"));
	assert_has(text, "\nsecond:                  64,      0,       1,");
	assert_has(strstr(text, "\nsecond:"), "\n" KNOWN_ROW);
	assert_has(text, ",    1000,   0,   0,   0\n");
	assert_string_equal(text_of(*state, UMA_PRINT_TYPES),
	    "            Type  Use Memory Req Size(s)\n"
	    "           known   2K   23K   2K 16,128\n");
}

static void
a_keg_is_shown_once_with_all_its_zones(void **state)
{
	const char *text = strstr(text_of(*state, UMA_PRINT_KEGS), "uz_name = \"second\";");

	assert_non_null(text);
	assert_has(text, "uz_name = \"demo\";\n    uz_allocs = 1000;\n    uz_frees = 300;\n");
	assert_true(strstr(text, "\"demo\"") < strstr(text, "Keg {"));
	assert_has(text, "uc_allocbucket { ub_cnt = ");
}

static void
the_summarys_parts_add_up(void **state)
{
	const struct uma_heap_stats *heap = &((const struct uma_snapshot *)*state)->heap;

	assert_int_equal(heap->in_use_bytes, 701 * 64 + 8 + 1500 * 16);
	assert_int_equal(heap->resident_bytes,
	    heap->in_use_bytes + heap->cpu_cache_bytes + heap->bucket_cache_bytes +
		heap->slab_free_bytes + heap->pool_free_bytes + heap->metadata_bytes);
	assert_has(text_of(*state, UMA_PRINT_SUMMARY), "in use                       68872    67K");
}

static void
names_stay_text(NO_STATE)
{
	assert_string_equal(text_for_terminal(AWKWARD_NAME).chars, "a\"?[2J????\xc3\xa9");
	assert_string_equal(text_as_utf8(AWKWARD_NAME).chars, "a\"\033[2J\n\xc2\x9b?\xc3\xa9");
	/* Overlong, a surrogate, too high, and cut short. */
	assert_string_equal(text_as_utf8("\xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82").chars,
	    "?? ??? ???? ??");
	assert_string_equal(text_for_terminal("\xf0\x9f\x90\x9f").chars, "\xf0\x9f\x90\x9f");
}

static void
numbers_are_rounded_to_fit(NO_STATE)
{
	assert_string_equal(text_scaled(999, 1000, 3).chars, "999");
	assert_string_equal(text_scaled(999500, 1000, 3).chars, "1M");
	assert_string_equal(text_scaled(9999 * KIB, 1024, 4).chars, "9999K");
	assert_string_equal(text_scaled(UINT64_MAX, 1024, 4).chars, "16E");
}

static void
spoil(void *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (damage_one_in != 0 && random_below(&damage, damage_one_in) == 0)
			((unsigned char *)bytes)[i] = (unsigned char)random_next(&damage);
	}
}

static bool
read_self(const struct remote *remote, void *to, uint64_t address, size_t bytes)
{
	(void)remote;
	reads++;
	bool done = pread(own_memory, to, bytes, (off_t)address) == (ssize_t)bytes;

	spoil(to, bytes);
	return done || damage_one_in == 1;
}

static const struct remote self = { read_self, 20000 };

static void
the_remote_view_sees_what_the_process_sees(void **state)
{
	struct uma_snapshot *snapshot;
	struct heap_root root;
	char *expected = strdup(text_of(*state, EVERY_PART));

	assert_int_equal(remote_find_root(&self, (uintptr_t)__ehdr_start), (uintptr_t)&own_root);
	assert_int_equal(remote_read_root(&self, (uintptr_t)&own_root, &root), VERDICT_GOOD);
	assert_int_equal(remote_snapshot(&self, &root, &snapshot), VERDICT_GOOD);
	assert_string_equal(text_of(snapshot, EVERY_PART), expected);
	uma_snapshot_free(snapshot);
	free(expected);
	assert_int_equal(
	    remote_snapshot(&(struct remote){ read_self, 10 }, &root, &snapshot), VERDICT_DAMAGED);
}

static void
another_build_or_a_stray_copy_is_refused(NO_STATE)
{
	struct heap_root copy = own_root, root;

	assert_int_equal(remote_read_root(&self, (uintptr_t)&copy, &root), VERDICT_NOT_OURS);
	copy.self = &copy;
	assert_int_equal(remote_read_root(&self, (uintptr_t)&copy, &root), VERDICT_GOOD);
	copy.stamp.layout++;
	assert_int_equal(remote_read_root(&self, (uintptr_t)&copy, &root), VERDICT_OTHER_BUILD);
}

static void
a_damaged_heap_takes_bounded_work_and_prints_as_text(NO_STATE)
{
	struct uma_snapshot *snapshot;
	size_t printed = 0;

	damage = random_start();
	for (unsigned round = 0; round < 130; round++) {
		damage_one_in = (size_t)1 << round % 13;
		reads = 0;
		remote_find_root(&self, (uintptr_t)__ehdr_start);
		if (remote_snapshot(&self, &own_root, &snapshot) == VERDICT_GOOD)
			printed += text_of(snapshot, EVERY_PART)[0] != '\0';
		uma_snapshot_free(snapshot);
		assert_true(reads < 2 * self.most_reads);
	}
	assert_true(printed > 50);
	damage_one_in = 0;
}

static void
the_table_of_fields_leaves_out_only_padding(NO_STATE)
{
	for (size_t i = 0; i < format_field_count;) {
		const struct format_field *record = &format_fields[i++];
		size_t end = 0;

		for (; i < format_field_count && strchr(format_fields[i].name, '.') != NULL; i++) {
			const struct format_field *field = &format_fields[i];

			assert_true(
			    strnlen(field->name, sizeof(field->name)) < sizeof(field->name));
			assert_int_equal(field->offset,
			    round_up(end, field->bytes % 8 == 0 && field->offset % 8 == 0 ? 8 : 4));
			end = field->offset + field->bytes;
		}
		assert_int_equal(round_up(end, 8), record->bytes);
	}
}

static void
a_file_holds_the_whole_snapshot(void **state)
{
	char *expected = strdup(text_of(*state, EVERY_PART));
	struct saved *saved;
	size_t bytes;
	char *file = image_of(*state, &bytes);

	assert_int_equal(saved_decode(file, bytes, &saved), VERDICT_GOOD);
	assert_string_equal(text_of(&saved->snapshot, EVERY_PART), expected);
	for (size_t i = 0; i < LENGTH(saved->class_sizes); i++)
		assert_int_equal(saved->class_sizes[i], uma_class_size(i));
	free(saved);
	free(file);
	free(expected);
}

static struct format_field *
field_in(char *file, const char *name)
{
	struct format_field *field = (void *)(file + sizeof(struct format_header));

	while (strcmp(field->name, name) != 0)
		field++;
	return field;
}

/* As if another version had moved a field, narrowed one, and put a new one in place of a third. */
static void
a_file_is_read_by_its_own_description(NO_STATE)
{
	struct uma_zone_stats zone = { .used = 1,
		.frees = 2,
		.fails = UINT64_MAX,
		.sleeps = 4,
		.domain_count = 2,
		.domains[1] = { .imax = 5, .imin = 6 } };
	struct uma_cache_stats no_caches[1];
	struct uma_type_stats no_types[1];
	struct saved *saved;
	size_t bytes;
	char *file = image_of(
	    &(struct uma_snapshot){
		.zone_count = 1, .zones = &zone, .caches = no_caches, .types = no_types },
	    &bytes);

	field_in(file, "zone.used")->offset = field_in(file, "zone.frees")->offset;
	field_in(file, "domain.imax")->offset = field_in(file, "domain.imin")->offset;
	field_in(file, "zone.fails")->bytes = 4;
	memcpy(field_in(file, "zone.sleeps")->name, "zone.dreams", sizeof("zone.dreams"));
	image_seal(file, bytes);
	assert_int_equal(saved_decode(file, bytes, &saved), VERDICT_GOOD);
	zone = saved->snapshot.zones[0];
	assert_true(zone.used == 2 && zone.fails == UINT32_MAX && zone.sleeps == 0);
	assert_int_equal(zone.domains[1].imax, 6);
	free(saved);
	field_in(file, "zone.used")->offset = sizeof(zone) - 1;
	image_seal(file, bytes);
	assert_int_equal(saved_decode(file, bytes, &saved), VERDICT_DAMAGED);
	free(file);
}

static void
a_file_that_is_cut_or_changed_is_refused(void **state)
{
	struct saved *saved;
	size_t bytes;
	char *file = image_of(*state, &bytes);

	for (size_t at = sizeof(STAMP_MAGIC); at < bytes; at += at < 200 ? 1 : 61) {
		assert_int_equal(saved_decode(file, at, &saved), VERDICT_DAMAGED);
		file[at] ^= 0x10;
		assert_int_not_equal(saved_decode(file, bytes, &saved), VERDICT_GOOD);
		file[at] ^= 0x10;
	}
	free(file);
}

static void
a_damaged_file_is_refused_or_prints_as_text(void **state)
{
	size_t verdicts[VERDICT_NO_MEMORY] = {}, bytes;
	struct saved *saved;

	damage = random_start();
	for (unsigned round = 0; round < 300; round++) {
		char *file = image_of(*state, &bytes);

		damage_one_in = (size_t)16 << round % 10;
		spoil(file, bytes);
		image_seal(file, bytes);
		enum verdict verdict = saved_decode(file, bytes, &saved);

		if (verdict == VERDICT_GOOD) {
			text_of(&saved->snapshot, EVERY_PART);
			free(saved);
		}
		verdicts[verdict]++;
		free(file);
	}
	assert_true(verdicts[VERDICT_GOOD] > 0 && verdicts[VERDICT_NOT_OURS] > 0 &&
	    verdicts[VERDICT_DAMAGED] > 0);
	damage_one_in = 0;
}

static int
take_known_snapshot(void **state)
{
	own_memory = open(proc_self("mem"), O_RDONLY | O_CLOEXEC);
	uma_clock_step(0);
	known_heap();
	*state = uma_snapshot_take();
	return own_memory < 0 || *state == NULL;
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tables_have_freebsds_form),
		cmocka_unit_test(a_keg_is_shown_once_with_all_its_zones),
		cmocka_unit_test(the_summarys_parts_add_up),
		cmocka_unit_test(names_stay_text),
		cmocka_unit_test(numbers_are_rounded_to_fit),
		cmocka_unit_test(the_remote_view_sees_what_the_process_sees),
		cmocka_unit_test(another_build_or_a_stray_copy_is_refused),
		cmocka_unit_test(a_damaged_heap_takes_bounded_work_and_prints_as_text),
		cmocka_unit_test(the_table_of_fields_leaves_out_only_padding),
		cmocka_unit_test(a_file_holds_the_whole_snapshot),
		cmocka_unit_test(a_file_is_read_by_its_own_description),
		cmocka_unit_test(a_file_that_is_cut_or_changed_is_refused),
		cmocka_unit_test(a_damaged_file_is_refused_or_prints_as_text),
	};

	return cmocka_run_group_tests(tests, take_known_snapshot, NULL);
}
