/*
 * test.h: cmocka, the headers it needs before it, and the helpers that most tests use.
 */
#ifndef SUPPORT_TEST_H
#define SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "child.h"
#include "proc.h"
#include "random.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* The parameter of a test that has no fixture. */
#define NO_STATE [[maybe_unused]] void **state /* NOLINT(bugprone-macro-parentheses) */

#define SKIP_IF_EMULATED() (IS_EMULATED() ? skip() : (void)0)

/* cmocka does not declare that a failed assertion never returns, so the analyser follows it on. */
#ifdef __clang_analyzer__
#undef assert_true
#undef assert_non_null
#define assert_true(condition) ((condition) ? (void)0 : __builtin_abort())
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#endif

#endif
