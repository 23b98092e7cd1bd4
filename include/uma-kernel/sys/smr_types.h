/*
 * smr_types.h: pointers that readers follow inside a section, while a writer changes them.
 *
 * `held` is what makes an access safe, such as owning the writers' lock. Only KASSERT evaluates it.
 */
#ifndef UMA_KERNEL_SYS_SMR_TYPES_H
#define UMA_KERNEL_SYS_SMR_TYPES_H

#include <sys/_smr.h>

/* The struct keeps any access from bypassing the macros below. */
#define SMR_POINTER(type)         \
	struct {                  \
		type smr_pointer; \
	}

#define UMA_SMR_ACCESS(call, held, access) \
	__extension__({                    \
		SMR_ASSERT(held, call);    \
		access;                    \
	})

/* For a reader. The acquire pairs with a writer's store, so the object is seen complete. */
#define smr_entered_load(p, smr)                             \
	UMA_SMR_ACCESS("smr_entered_load", SMR_ENTERED(smr), \
	    __atomic_load_n(&(p)->smr_pointer, __ATOMIC_ACQUIRE))

/* For a writer that excludes other writers. */
#define smr_serialized_load(p, held) UMA_SMR_ACCESS("smr_serialized_load", held, smr_kvm_load(p))
#define smr_serialized_store(p, value, held)         \
	UMA_SMR_ACCESS("smr_serialized_store", held, \
	    __atomic_store_n(&(p)->smr_pointer, value, __ATOMIC_RELEASE))
#define smr_serialized_swap(p, value, held)         \
	UMA_SMR_ACCESS("smr_serialized_swap", held, \
	    __atomic_exchange_n(&(p)->smr_pointer, value, __ATOMIC_ACQ_REL))

/* For an object that is not yet published, or whose order is kept by other means. */
#define smr_unserialized_load(p, held) \
	UMA_SMR_ACCESS("smr_unserialized_load", held, smr_kvm_load(p))
#define smr_unserialized_store(p, value, held)         \
	UMA_SMR_ACCESS("smr_unserialized_store", held, \
	    __atomic_store_n(&(p)->smr_pointer, value, __ATOMIC_RELAXED))

/* With no check and no order, as for a debugger. */
#define smr_kvm_load(p) __atomic_load_n(&(p)->smr_pointer, __ATOMIC_RELAXED)

#endif
