/*
 * meta.c: small records, cut from aligned sheets that each hold one size. An overrun in the heap
 * cannot reach them, and they pin none of its pages.
 */
#include "pool/meta.h"

#include <string.h>

#include "os/slice.h"
#include "pool/ledger.h"

#define SHEET_BYTES (64 * KIB)
#define SHEETS_MAPPED_AT_ONCE 16

/* Lies at the start of its sheet. Guarded by its bank's lock, or while it has none by the next. */
struct sheet {
	alignas(CACHE_LINE) struct link link;
	void *free;        /* Freed records, linked through their first word. */
	size_t cut_bytes;  /* How far the sheet has been cut into records. */
	size_t page_bytes; /* How much of it the ledger counts. */
	size_t record_bytes;
	size_t live;
	struct meta_bank *bank;
};

SPARSE struct meta_bank meta_banks[META_BANKS];

/* Guards sheets that no bank has. */
struct lock meta_sheets_lock;
static struct list empty, purged;
static size_t empty_bytes;
static char *unused_sheets, *unused_end;

static struct sheet *
sheet_of(struct link *link)
{
	return CONTAINER_OF(link, struct sheet, link);
}

static bool
sheet_is_full(const struct sheet *sheet)
{
	return sheet->free == NULL && sheet->cut_bytes + sheet->record_bytes > SHEET_BYTES;
}

static struct sheet *
sheet_take_locked(void)
{
	ASSERT(lock_is_held(LOCK_META_SHEETS));
	struct list *list = empty.first != NULL ? &empty : &purged;

	if (list->first != NULL) {
		struct sheet *sheet = sheet_of(list->first);

		list_remove(list, &sheet->link);
		if (list == &empty)
			empty_bytes -= sheet->page_bytes;
		return sheet;
	}
	if (unused_sheets == unused_end) {
		char *sheets = os_map_sparse(SHEETS_MAPPED_AT_ONCE * SHEET_BYTES, SHEET_BYTES);

		if (sheets == NULL)
			return NULL;
		unused_sheets = sheets;
		unused_end = sheets + SHEETS_MAPPED_AT_ONCE * SHEET_BYTES;
	}
	unused_sheets += SHEET_BYTES;
	return (struct sheet *)(void *)(unused_sheets - SHEET_BYTES);
}

static void
sheet_set_page_bytes(struct sheet *sheet, size_t bytes)
{
	ledger_add_meta((ptrdiff_t)(bytes - sheet->page_bytes));
	sheet->page_bytes = bytes;
}

static void *
sheet_cut(struct sheet *sheet)
{
	void *record = sheet->free;

	sheet->live++;
	if (record != NULL) {
		sheet->free = *(void **)record;
		return record;
	}
	record = (char *)sheet + sheet->cut_bytes;
	sheet->cut_bytes += sheet->record_bytes;
	if (sheet->cut_bytes > sheet->page_bytes)
		sheet_set_page_bytes(sheet, round_up(sheet->cut_bytes, os_page_size()));
	return record;
}

static void
bank_add_sheet(struct meta_bank *bank, size_t record_bytes)
{
	lock_acquire(&meta_sheets_lock, LOCK_META_SHEETS);
	struct sheet *sheet = sheet_take_locked();

	lock_release(&meta_sheets_lock);
	if (sheet == NULL)
		return;
	sheet->free = NULL;
	sheet->cut_bytes = sizeof(*sheet);
	sheet->record_bytes = record_bytes;
	sheet->bank = bank;
	list_push(&bank->with_room[record_bytes / CACHE_LINE], &sheet->link);
}

static void
bank_drop_sheet(struct list *list, struct sheet *sheet)
{
	list_remove(list, &sheet->link);
	LOCK_SCOPE(&meta_sheets_lock, LOCK_META_SHEETS);
	list_push(&empty, &sheet->link);
	empty_bytes += sheet->page_bytes;
}

void *
meta_alloc(size_t bytes)
{
	size_t record_bytes = round_up(bytes, CACHE_LINE);
	struct meta_bank *bank = &meta_banks[this_thread.affinity.shard % META_BANKS];
	struct list *list = &bank->with_room[record_bytes / CACHE_LINE];
	void *record = NULL;

	ASSERT(bytes > 0 && bytes <= META_MAX_BYTES);
	lock_acquire(&bank->lock, LOCK_META);
	if (list->first == NULL)
		bank_add_sheet(bank, record_bytes);
	if (list->first != NULL) {
		struct sheet *sheet = sheet_of(list->first);

		record = sheet_cut(sheet);
		if (sheet_is_full(sheet))
			list_remove(list, &sheet->link);
	}
	lock_release(&bank->lock);
	return record != NULL ? memset(record, 0, bytes) : NULL;
}

void
meta_free(void *record)
{
	struct sheet *sheet = (struct sheet *)round_down((uintptr_t)record, SHEET_BYTES);
	struct meta_bank *bank = sheet->bank;
	struct list *list = &bank->with_room[sheet->record_bytes / CACHE_LINE];

	LOCK_SCOPE(&bank->lock, LOCK_META);
	if (sheet_is_full(sheet))
		list_push(list, &sheet->link);
	*(void **)record = sheet->free;
	sheet->free = record;
	/* A sheet that a purge could not shrink stays, if it is the last. */
	if (--sheet->live == 0 && (sheet->page_bytes > os_page_size() || list->first->next != NULL))
		bank_drop_sheet(list, sheet);
}

/* A purged sheet keeps its first page, which links it into the list. */
void
meta_purge(size_t keep_bytes)
{
	size_t page = os_page_size();

	LOCK_SCOPE(&meta_sheets_lock, LOCK_META_SHEETS);
	while (empty_bytes > keep_bytes && !slice_is_over()) {
		struct sheet *sheet = sheet_take_locked();

		if (sheet->page_bytes > page &&
		    os_advise((char *)sheet + page, sheet->page_bytes - page, OS_PURGE))
			sheet_set_page_bytes(sheet, page);
		list_push(&purged, &sheet->link);
	}
}
