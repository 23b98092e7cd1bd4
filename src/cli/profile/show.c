/*
 * show.c: a profile for people, and for flame graphs.
 */
#include "show.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "observe/stats/text.h"

#define DIGITS 4

static int
compare_frames(const void *left, const void *right, void *with_lines)
{
	const struct stack *a = left, *b = right;
	int order = 0;

	for (size_t i = 0; order == 0 && i < min_size(a->depth, b->depth); i++) {
		order = strcmp(a->frames[i]->function, b->frames[i]->function);
		if (order == 0 && *(const bool *)with_lines)
			order = strcmp(a->frames[i]->file, b->frames[i]->file);
		if (order == 0 && *(const bool *)with_lines)
			order = (a->frames[i]->line > b->frames[i]->line) -
			    (a->frames[i]->line < b->frames[i]->line);
	}
	return order != 0 ? order : (a->depth > b->depth) - (a->depth < b->depth);
}

static int
largest_first(const void *left, const void *right, void *figure)
{
	const int64_t a = ((const struct stack *)left)->figures[*(const enum figure *)figure];
	const int64_t b = ((const struct stack *)right)->figures[*(const enum figure *)figure];

	return (a < b) - (a > b);
}

/* Returns how many have any bytes. They come first. */
static size_t
rank(struct heap *heap, bool with_lines, enum figure figure)
{
	size_t count = 0;

	heap_merge(heap, compare_frames, &with_lines);
	if (heap->stack_count != 0)
		qsort_r(
		    heap->stacks, heap->stack_count, sizeof(*heap->stacks), largest_first, &figure);
	while (count < heap->stack_count && heap->stacks[count].figures[figure] > 0)
		count++;
	return count;
}

static struct text
scaled(int64_t number, unsigned base)
{
	struct text text = text_scaled((uint64_t)llabs(number), base, DIGITS);
	const size_t length = strlen(text.chars);

	if (base == 1024 && strspn(text.chars, "0123456789") == length)
		memcpy(text.chars + length, "B", sizeof("B"));
	return text;
}

static int64_t
sum(const struct stack *stacks, size_t count, enum figure figure)
{
	int64_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += stacks[i].figures[figure];
	return total;
}

static void
print_heading(const struct heap *heap, const char *name, const struct choice *choice)
{
	const int64_t bytes = sum(heap->stacks, heap->stack_count, choice->bytes);
	const double seconds = (double)excess(heap->read_unix_ms, heap->started_unix_ms) / 1000;

	if (choice->bytes == TOTAL_BYTES)
		printf(
		    "%s allocated about %s in %.1f s.\n", name, scaled(bytes, 1024).chars, seconds);
	else if (choice->is_growth)
		printf("%s %s by about %s in %.1f s.\n", name, bytes < 0 ? "shrank" : "grew",
		    scaled(bytes, 1024).chars, seconds);
	else
		printf("%s holds about %s of what it allocated in %.1f s of sampling.\n", name,
		    scaled(bytes, 1024).chars, seconds);
	if (heap->thread != NULL)
		printf("Its whole heap has up to %s resident.\n",
		    scaled((int64_t)heap->resident_bytes, 1024).chars);
}

static void
print_stack(const struct stack *stack, int64_t all_bytes, const struct choice *choice)
{
	const int64_t bytes = stack->figures[choice->bytes];

	printf("\n%s", scaled(bytes, 1024).chars);
	if (choice->bytes == LIVE_BYTES && !choice->is_growth)
		printf(" +/- %s",
		    scaled(
			(int64_t)sqrt((double)stack->figures[LIVE_VARIANCE]) * VARIANCE_UNIT_BYTES,
			1024)
			.chars);
	printf(" (%.1f%%) in %s%s allocations\n", 100. * (double)bytes / (double)all_bytes,
	    stack->figures[choice->count] < 0 ? "-" : "",
	    scaled(stack->figures[choice->count], 1000).chars);
	for (size_t i = 0; i < stack->depth; i++) {
		const struct frame *frame = stack->frames[i];

		printf("    %s", frame->function);
		if (frame->file[0] != '\0')
			printf("  %s:%d", frame->file, frame->line);
		putchar('\n');
	}
}

void
show_table(struct heap *heap, const char *name, const struct choice *choice)
{
	const size_t count = rank(heap, true, choice->bytes), shown = min_size(count, choice->top);
	const int64_t all_bytes = sum(heap->stacks, count, choice->bytes);

	print_heading(heap, name, choice);
	for (size_t i = 0; i < shown; i++)
		print_stack(&heap->stacks[i], all_bytes, choice);
	if (shown < count)
		printf("\n%s in %zu more; --top shows them\n",
		    scaled(all_bytes - sum(heap->stacks, shown, choice->bytes), 1024).chars,
		    count - shown);
}

void
show_folded(struct heap *heap, const struct choice *choice)
{
	const size_t count = rank(heap, false, choice->bytes);

	for (const struct stack *stack = heap->stacks; stack < heap->stacks + count; stack++) {
		for (size_t i = stack->depth; i-- > 0;) {
			/* The format has no way to quote its separator. */
			for (const char *c = stack->frames[i]->function; *c != '\0'; c++)
				putchar(*c == ';' ? ':' : *c);
			putchar(i != 0 ? ';' : ' ');
		}
		printf("%" PRId64 "\n", stack->figures[choice->bytes]);
	}
}
