/*
 * mailbox.h: orders that `uma set` and `uma trim` write straight into the process's memory.
 *
 * Such a write is not atomic, and its author may be killed or raced by another. So an order counts
 * only while its seal fits, and an answer names the seal of the order that was taken.
 */
#pragma once

#include "base/base.h"

#define MAILBOX_PLACES 8u
#define ORDER_TEXT_SIZE 480

enum order_kind {
	ORDER_SET = 1,
	ORDER_TRIM
};

struct order {
	uint64_t seal;
	uint64_t number; /* Orders are taken by number, each from its place in the ring. */
	uint64_t author; /* Random, so that two alike have different seals. */
	uint64_t kind;   /* enum order_kind */
	char text[ORDER_TEXT_SIZE];
};

/* Each is the seal of the latest order in that place to have come so far. */
struct answer {
	_Atomic uint64_t taken, applied, refused;
};

/* The process writes all but `orders`. */
struct mailbox {
	_Atomic uint64_t next; /* Moves under LOCK_SETUP, after the answer's `taken`. */
	struct answer answers[MAILBOX_PLACES];
	struct order orders[MAILBOX_PLACES];
};

extern HIDDEN struct mailbox mailbox;

uint64_t order_seal(const struct order *order);
/* Whether it is all there, and has that number. */
bool order_is(const struct order *order, uint64_t number);
/* A hint, cheap enough for every tick. */
bool mailbox_has_order(void);
/* Copies the next order out, if it is whole. */
bool mailbox_take_locked(struct order *order);
void mailbox_answer(const struct order *order, bool applied);
