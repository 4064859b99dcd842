#include "agent/interpose.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/util.h"

#if defined(__x86_64__)
#define IS_SLOT(type) ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT)
#elif defined(__aarch64__)
#define IS_SLOT(type) ((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT)
#endif

struct job {
    const struct hook *hooks;
    size_t count;
    bool unbound_too;
    bool failed;
    uintptr_t *word, value; /* for write_if_inside */
};

/* How the loader left the page of this address, or -1 if it is not the object's. */
static int protection_at(const struct dl_phdr_info *object, uintptr_t address)
{
    uintptr_t page_mask = ~(uintptr_t)(getpagesize() - 1);
    int protection = -1;

    for (const Elf64_Phdr *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        uintptr_t end = start + segment->p_memsz;

        if (segment->p_type == PT_GNU_RELRO && address >= (start & page_mask) &&
            address < (end & page_mask))
            return PROT_READ;
        if (segment->p_type == PT_LOAD && address >= start && address < end)
            protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                         (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

static bool write_word(const struct dl_phdr_info *object, uintptr_t *word, uintptr_t value)
{
    int protection = protection_at(object, (uintptr_t)word);
    void *page = (void *)((uintptr_t)word & ~(uintptr_t)(getpagesize() - 1));
    bool guarded = !(protection & PROT_WRITE);

    if (guarded && mprotect(page, 1, protection | PROT_WRITE) < 0)
        return false;
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    return !guarded || mprotect(page, 1, protection) == 0;
}

static int write_if_inside(struct dl_phdr_info *object, size_t size UNUSED, void *data)
{
    struct job *job = data;

    if (protection_at(object, (uintptr_t)job->word) < 0)
        return 0;
    job->failed |= !write_word(object, job->word, job->value - object->dlpi_addr);
    return 1;
}

bool interpose_exports(const struct hook *hooks, size_t count)
{
    struct job job = {0};

    for (const struct hook *hook = hooks; hook < hooks + count; hook++) {
        Elf64_Sym *symbol = NULL;
        Dl_info found;

        if (!hook->real)
            continue;
        if (!dladdr1(hook->real, &found, (void **)&symbol, RTLD_DL_SYMENT) || !symbol ||
            strcmp(found.dli_sname, hook->name) != 0)
            return false;
        job.word = &symbol->st_value;
        job.value = (uintptr_t)hook->replacement;
        dl_iterate_phdr(write_if_inside, &job);
    }
    return !job.failed;
}

static uintptr_t dynamic_value(const Elf64_Dyn *entry, Elf64_Sxword tag)
{
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader has made most of these absolute, but not in a read-only dynamic section. */
static const void *dynamic_table(const struct dl_phdr_info *object, const Elf64_Dyn *dynamic,
                                 Elf64_Sxword tag)
{
    uintptr_t address = dynamic_value(dynamic, tag);

    return (const void *)(address && address < object->dlpi_addr ? address + object->dlpi_addr
                                                                 : address);
}

static void redirect_slot(const struct dl_phdr_info *object, uintptr_t *slot, const char *name,
                          struct job *job)
{
    for (const struct hook *hook = job->hooks; hook < job->hooks + job->count; hook++) {
        if (!hook->real || name[0] != hook->name[0] || strcmp(name, hook->name) != 0)
            continue;
        /* Until it is bound, a slot points back into its own object. */
        if (*slot == (uintptr_t)hook->real ||
            (job->unbound_too && protection_at(object, *slot) >= 0))
            job->failed |= !write_word(object, slot, (uintptr_t)hook->replacement);
    }
}

static void redirect_slots(const struct dl_phdr_info *object, const Elf64_Dyn *dynamic,
                           const Elf64_Rela *relocations, size_t first, size_t size,
                           struct job *job)
{
    const Elf64_Sym *symbols = dynamic_table(object, dynamic, DT_SYMTAB);
    const char *names = dynamic_table(object, dynamic, DT_STRTAB);

    for (size_t i = first; relocations && i < size / sizeof(*relocations); i++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];

        if (IS_SLOT(ELF64_R_TYPE(relocations[i].r_info)) && symbol->st_shndx == SHN_UNDEF)
            redirect_slot(object, (uintptr_t *)(object->dlpi_addr + relocations[i].r_offset),
                          names + symbol->st_name, job);
    }
}

static int redirect_object(struct dl_phdr_info *object, size_t size UNUSED, void *job)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Dyn *dynamic = (const void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);

        if (object->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        redirect_slots(object, dynamic, dynamic_table(object, dynamic, DT_JMPREL), 0,
                       dynamic_value(dynamic, DT_PLTRELSZ), job);
        /* The relative relocations come first. There can be millions, and none names a symbol. */
        redirect_slots(object, dynamic, dynamic_table(object, dynamic, DT_RELA),
                       dynamic_value(dynamic, DT_RELACOUNT), dynamic_value(dynamic, DT_RELASZ),
                       job);
    }
    return 0;
}

bool interpose_imports(const struct hook *hooks, size_t count, bool unbound_too)
{
    struct job job = {.hooks = hooks, .count = count, .unbound_too = unbound_too};

    dl_iterate_phdr(redirect_object, &job);
    return !job.failed;
}
