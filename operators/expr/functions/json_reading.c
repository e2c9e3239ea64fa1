/* IS JSON, and the functions that select from JSON by a path. Their first argument is replaced by
 * its packed document, so that all calls on one text check it once between them. */
#include "operators/expr/functions/families.h"
#include "operators/expr/json/path.h"
#include "operators/expr/json/writing.h"
#include "operators/expr/lists.h"
#include "runtime/text/utf8.h"
#include "runtime/types/number_text.h"

#define SHOWN_MOST_CHARACTERS 100

/* The places of the arguments. A clause is text, as the parser spells it. */
enum {
    DOCUMENT,
    PATH,
    EXISTS_ON_ERROR
};
enum {
    RETURNING = PATH + 1,
    ON_EMPTY,
    ON_ERROR,
    CLAUSES_END
};
/* JSON_VALUE goes on with its two defaults, and JSON_QUERY with its wrapper. */
enum {
    EMPTY_DEFAULT = CLAUSES_END,
    ERROR_DEFAULT,
    WRAPPER = CLAUSES_END
};

static Slice clause_of(const Expr *expr, size_t index) {
    return expr->args[index]->constant->strings[0];
}

static bool says(const Expr *expr, size_t index, const char *words) {
    return slice_equal(clause_of(expr, index), slice_of(words));
}

static void pack_documents(Call *call) {
    FOR_EACH_VALUE(call, row) {
        call->result.strings[row] = json_document_pack(call->arena, call->args[0].strings[row]);
    }
}

static bool bind_document(Binding *binding) {
    const Type *type = binding->args[DOCUMENT]->type;
    TRY(!type_is_numeric(type) || binding_cast(binding, DOCUMENT, &type_string));
    TRY(type_is_text(binding->args[DOCUMENT]->type) || type->kind == TYPE_NULL ||
        binding_mismatch(binding));
    return expr_call(binding->builder, "$DOCUMENT", binding->args, 1, &binding->args[DOCUMENT],
                     binding->error);
}

static JsonDocument document_at(const Call *call, size_t row) {
    return json_document_unpack(call->args[DOCUMENT].strings[row]);
}

/* `kinds` has a bit for each JsonKind that passes. NULL is not JSON. */
static void test_kind(Call *call, unsigned kinds) {
    FOR_EACH_VALUE(call, row) {
        call->result.bools[row] = false;
        if (!vector_is_null(&call->args[DOCUMENT], row)) {
            const JsonDocument document = document_at(call, row);
            call->result.bools[row] = document.root != JSON_FAILED &&
                                      kinds >> json_kind((JsonItem){&document, document.root}) & 1;
        }
    }
}

static void is_value(Call *call) {
    test_kind(call, ~0U);
}

static void is_object(Call *call) {
    test_kind(call, 1U << JSON_OBJECT);
}

static void is_array(Call *call) {
    test_kind(call, 1U << JSON_ARRAY);
}

static void is_scalar(Call *call) {
    test_kind(call, ~(1U << JSON_OBJECT | 1U << JSON_ARRAY));
}

/* One row's search. */
typedef struct Search {
    JsonDocument document;
    const JsonPath *path;
    JsonSelection found;
} Search;

/* Returns false if the row has failed, on a path that is malformed or too much work. */
static bool search_row(Call *call, size_t row, Search *search) {
    search->path = call_pattern(call, PATH, row);
    TRY(search->path != NULL);
    search->document = document_at(call, row);
    search->found = json_select(call->arena, &search->document, search->path);
    if (search->found.outcome == JSON_TOO_HARD) {
        call_fail(call, row,
                  "the JSON path %s is past the limit on work for a document of %zu bytes",
                  call_show(call, PATH, row), search->document.text.length);
        return false;
    }
    return true;
}

/* What was found is not of the kind that the function returns. */
static void reject_kind(Search *search) {
    search->found.outcome = search->path->is_lax ? JSON_EMPTY : JSON_ERROR;
}

static void fail_search(Call *call, size_t row, const Search *search, const char *wanted) {
    const Slice text = {search->document.text.bytes, search->document.text.length};
    const Slice shown = utf8_head(text, SHOWN_MOST_CHARACTERS);
    const bool is_malformed = search->document.root == JSON_FAILED;
    call_fail(call, row, "%s finds no %s at %s in %s%s%s", call->expr->function->name, wanted,
              call_show(call, PATH, row), is_malformed ? "the malformed JSON " : "",
              arena_string(call->arena, shown), shown.length < text.length ? "..." : "");
}

static void json_exists(Call *call) {
    const bool fails = says(call->expr, EXISTS_ON_ERROR, "ERROR");
    const bool is_unknown = says(call->expr, EXISTS_ON_ERROR, "UNKNOWN");
    const bool on_error = says(call->expr, EXISTS_ON_ERROR, "TRUE");
    FOR_EACH_VALUE(call, row) {
        Search search;
        if (!search_row(call, row, &search)) {
            continue;
        }
        if (search.found.outcome != JSON_ERROR) {
            call->result.bools[row] = search.found.outcome == JSON_FOUND;
        } else if (fails) {
            fail_search(call, row, &search, "value");
        } else if (is_unknown) {
            call_set_null(call, row);
        } else {
            call->result.bools[row] = on_error;
        }
    }
}

/* Each makes a scalar's text the row's result, or returns false if it is not of that type. */
typedef bool ScalarReader(Slice text, Vector *result, size_t row);

static bool read_text(Slice text, Vector *result, size_t row) {
    result->strings[row] = text;
    return true;
}

static bool read_boolean(Slice text, Vector *result, size_t row) {
    result->bools[row] = slice_equal(text, SLICE("true"));
    return result->bools[row] || slice_equal(text, SLICE("false"));
}

static bool read_integer(Slice text, Vector *result, size_t row) {
    const int64_t most = type_integer_max(result->type->kind);
    int64_t *value = &result->ints[row];
    return integer_parse(text, value) && *value <= most && *value >= -most - 1;
}

static bool read_double(Slice text, Vector *result, size_t row) {
    return double_parse(text, &result->doubles[row]);
}

static ScalarReader *scalar_reader(const Type *type) {
    if (type_is_text(type)) {
        return read_text;
    }
    if (type_is_integer(type)) {
        return read_integer;
    }
    if (type->kind == TYPE_BOOLEAN) {
        return read_boolean;
    }
    return type->kind == TYPE_DOUBLE ? read_double : NULL;
}

static void take_default(Call *call, size_t row, const Vector *defaults) {
    const size_t width = layout_width(type_layout(defaults->type));
    if (vector_is_null(defaults, row)) {
        call_set_null(call, row);
    } else {
        memcpy(call->result.bools + row * width, defaults->bools + row * width, width);
    }
}

static void json_value(Call *call) {
    ScalarReader *const read = scalar_reader(call->result.type);
    const bool fails[] = {[JSON_EMPTY] = says(call->expr, ON_EMPTY, "ERROR"),
                          [JSON_ERROR] = says(call->expr, ON_ERROR, "ERROR")};
    call_add_nulls(call, call->args[DOCUMENT].nulls);
    call_add_nulls(call, call->args[PATH].nulls);
    FOR_EACH_VALUE(call, row) {
        Search search;
        if (!search_row(call, row, &search)) {
            continue;
        }
        JsonSelection *found = &search.found;
        if (found->outcome == JSON_FOUND) {
            if (!search.path->is_definite || !json_is_scalar(found->item)) {
                reject_kind(&search);
            } else if (read(json_item_text(call->arena, found->item, call->scratch), &call->result,
                            row)) {
                continue;
            } else {
                found->outcome = JSON_ERROR;
            }
        }
        if (fails[found->outcome]) {
            fail_search(call, row, &search,
                        read == read_text ? "scalar" : type_kind_name(call->result.type->kind));
        } else {
            const bool is_empty = found->outcome == JSON_EMPTY;
            take_default(call, row, &call->args[is_empty ? EMPTY_DEFAULT : ERROR_DEFAULT]);
        }
    }
}

/* What JSON_QUERY returns: an object as it is, or else the elements of an array. */
typedef struct Container {
    JsonItem object; /* Has no document if it is an array. */
    JsonItems elements;
    bool is_wrapped; /* All of that is the one element of another array. */
} Container;

typedef struct Query {
    Call *call;
    bool wraps_always;
    bool wraps_unless_array;
    bool returns_array;
    ListBuilder lists;
} Query;

static bool find_container(const Query *query, Search *search, Container *container) {
    TRY(search->found.outcome == JSON_FOUND);
    const JsonItem item = search->found.item;
    Arena *arena = query->call->arena;
    *container = (Container){.elements = search->found.items, .is_wrapped = query->wraps_always};
    if (!search->path->is_definite) {
        return true;
    }
    if (json_kind(item) == JSON_ARRAY) {
        container->elements = json_children(arena, item);
    } else if (query->wraps_always || query->wraps_unless_array) {
        container->is_wrapped = false;
        ARENA_PUSH(arena, &container->elements, item);
    } else if (json_is_scalar(item)) {
        reject_kind(search);
    } else if (query->returns_array) {
        search->found.outcome = JSON_ERROR;
    } else {
        container->object = item;
    }
    return search->found.outcome == JSON_FOUND;
}

static void return_text(Call *call, size_t row, const Container *container) {
    buffer_append_text(call->scratch, container->is_wrapped ? "[" : "");
    if (container->object.document != NULL) {
        json_write_item(call->arena, container->object, call->scratch);
    } else {
        json_write_items(call->arena, &container->elements, call->scratch);
    }
    buffer_append_text(call->scratch, container->is_wrapped ? "]" : "");
    call_take_scratch(call, row);
}

static void return_array(Query *query, size_t row, const Container *container) {
    Call *call = query->call;
    if (container->is_wrapped) {
        json_write_items(call->arena, &container->elements, call->scratch);
        list_add_text(&query->lists, arena_slice(call->arena, buffer_slice(call->scratch)));
        call->scratch->length = 0;
    }
    for (size_t i = 0; !container->is_wrapped && i < container->elements.count; i++) {
        const JsonItem element = container->elements.items[i];
        if (json_kind(element) == JSON_NULL) {
            list_add_null_text(&query->lists);
        } else {
            list_add_text(&query->lists, json_item_text(call->arena, element, call->scratch));
        }
    }
    list_end_row(&query->lists, row);
}

static void return_fallback(Query *query, size_t row, const Search *search) {
    Call *call = query->call;
    const Slice clause =
        clause_of(call->expr, search->found.outcome == JSON_EMPTY ? ON_EMPTY : ON_ERROR);
    if (slice_equal(clause, SLICE("NULL"))) {
        call_set_null(call, row);
    } else if (slice_equal(clause, SLICE("ERROR"))) {
        fail_search(call, row, search, query->returns_array ? "array" : "array or object");
    } else if (query->returns_array) {
        list_end_row(&query->lists, row);
    } else {
        const bool is_array = slice_equal(clause, SLICE("EMPTY ARRAY"));
        call->result.strings[row] = is_array ? SLICE("[]") : SLICE("{}");
    }
}

static void json_query(Call *call) {
    Query query = {.call = call,
                   .wraps_always = says(call->expr, WRAPPER, "WITH UNCONDITIONAL"),
                   .wraps_unless_array = says(call->expr, WRAPPER, "WITH CONDITIONAL"),
                   .returns_array = call->result.type->kind == TYPE_ARRAY,
                   .lists = {.call = call}};
    call_add_nulls(call, call->args[DOCUMENT].nulls);
    call_add_nulls(call, call->args[PATH].nulls);
    FOR_EACH_VALUE(call, row) {
        Search search;
        Container container;
        if (!search_row(call, row, &search)) {
            continue;
        }
        if (!find_container(&query, &search, &container)) {
            return_fallback(&query, row, &search);
        } else if (query.returns_array) {
            return_array(&query, row, &container);
        } else {
            return_text(call, row, &container);
        }
    }
    if (query.returns_array) {
        call->result.children[0] = list_texts(&query.lists, 0);
    }
}

static bool is_clause(const Expr *arg) {
    return type_is_text(arg->type) && expr_value(arg) != NULL;
}

/* Only the parser's own call has the clauses, and not one that has the name in backticks. */
static bool bind_clauses(Binding *binding, size_t arg_count, size_t first_clause, size_t end) {
    bool is_whole = binding->arg_count == arg_count;
    for (size_t i = first_clause; is_whole && i < end; i++) {
        is_whole = is_clause(binding->args[i]);
    }
    return (is_whole || binding_mismatch(binding)) && bind_document(binding);
}

static bool bind_exists(Binding *binding) {
    return bind_clauses(binding, EXISTS_ON_ERROR + 1, EXISTS_ON_ERROR, EXISTS_ON_ERROR + 1);
}

static bool refuse_returning(Binding *binding, const char *allowed) {
    return error_at(binding->error, binding->args[RETURNING]->position, "%s returns %s, not %s",
                    binding->function->name, allowed,
                    type_text(binding->builder->arena, binding->args[RETURNING]->type));
}

static bool bind_default(Binding *binding, size_t index) {
    const bool is_boolean = binding->args[index]->type->kind == TYPE_BOOLEAN;
    TRY(binding_cast(binding, index, binding->type));
    /* CAST writes TRUE, and JSON has true. */
    return !is_boolean || !type_is_text(binding->type) ||
           expr_call(binding->builder, "LOWER", &binding->args[index], 1, &binding->args[index],
                     binding->error);
}

static bool bind_value(Binding *binding) {
    TRY(bind_clauses(binding, ERROR_DEFAULT + 1, ON_EMPTY, CLAUSES_END));
    const Type *type = binding->args[RETURNING]->type;
    TRY(scalar_reader(type) != NULL ||
        refuse_returning(binding, "STRING, BOOLEAN, an integer or DOUBLE"));
    binding->type = type_is_text(type) ? &type_string : type;
    return bind_default(binding, EMPTY_DEFAULT) && bind_default(binding, ERROR_DEFAULT);
}

static bool bind_query(Binding *binding) {
    TRY(bind_clauses(binding, WRAPPER + 1, ON_EMPTY, WRAPPER + 1));
    const Type *type = binding->args[RETURNING]->type;
    const bool is_array = type->kind == TYPE_ARRAY;
    TRY(type_is_text(is_array ? type->fields[0].type : type) ||
        refuse_returning(binding, "STRING or ARRAY<STRING>"));
    const Expr call = {.args = binding->args};
    if (is_array &&
        (says(&call, ON_EMPTY, "EMPTY OBJECT") || says(&call, ON_ERROR, "EMPTY OBJECT"))) {
        return error_at(binding->error, binding->builder->position,
                        "JSON_QUERY cannot return EMPTY OBJECT as an ARRAY");
    }
    binding->type = is_array ? &type_array_of_strings : &type_string;
    return true;
}

static bool exists_is_safe(const Expr *expr) {
    return !says(expr, EXISTS_ON_ERROR, "ERROR");
}

static bool search_is_safe(const Expr *expr) {
    return !says(expr, ON_EMPTY, "ERROR") && !says(expr, ON_ERROR, "ERROR");
}

/* Leaves out the clause that holds without being written. */
static void format_clause(const Expr *expr, size_t index, const char *usual, const char *suffix,
                          const Type *input, Buffer *text) {
    if (says(expr, index, usual)) {
        return;
    }
    buffer_printf(text, " %.*s ", SLICE_SHOWN(clause_of(expr, index)));
    if (says(expr, index, "DEFAULT")) {
        expr_format(expr->args[index - ON_EMPTY + EMPTY_DEFAULT], input, text);
        buffer_append_char(text, ' ');
    }
    buffer_append_text(text, suffix);
}

static void format_search(const Expr *expr, const Type *input, Buffer *text) {
    buffer_printf(text, "%s(", expr->function->name);
    expr_format(expr->args[DOCUMENT], input, text);
    buffer_append_text(text, ", ");
    expr_format(expr->args[PATH], input, text);
    if (expr_is_call(expr, "JSON_EXISTS")) {
        format_clause(expr, EXISTS_ON_ERROR, "FALSE", "ON ERROR", input, text);
    } else {
        if (!type_is_text(expr->type)) {
            buffer_append_text(text, " RETURNING ");
            type_format(expr->type, text);
        }
        if (expr_is_call(expr, "JSON_QUERY")) {
            format_clause(expr, WRAPPER, "WITHOUT", "WRAPPER", input, text);
        }
        format_clause(expr, ON_EMPTY, "NULL", "ON EMPTY", input, text);
        format_clause(expr, ON_ERROR, "NULL", "ON ERROR", input, text);
    }
    buffer_append_char(text, ')');
}

#define KIND_TEST \
    {ARG_TEXT}, &type_boolean, .traits = SEES_NULLS | IS_POSTFIX, .bind = bind_document
#define BY_PATH .patterns = {[PATH] = &json_path_syntax}, .format = format_search
#define WITH_CLAUSES                                                  \
    {ARG_ANY, ARG_TEXT, ARG_ANY}, .is_safe = search_is_safe, BY_PATH, \
                                  .traits = REPEATS_LAST | SEES_NULLS | GIVES_NULLS | CAN_FAIL

const ScalarFunction json_reading_functions[] = {
    {"$DOCUMENT", pack_documents, {ARG_TEXT}, &type_bytes, .format = format_first_argument},
    {"IS JSON VALUE", is_value, KIND_TEST,
     .syntax = "text IS [NOT] JSON [VALUE or SCALAR or ARRAY or OBJECT]",
     .help = "Whether the text starts with a well-formed JSON value of that kind. NULL does not."},
    {"IS JSON OBJECT", is_object, KIND_TEST},
    {"IS JSON ARRAY", is_array, KIND_TEST},
    {"IS JSON SCALAR", is_scalar, KIND_TEST},
    {"JSON_EXISTS",
     json_exists,
     {ARG_ANY, ARG_TEXT, ARG_TEXT},
     &type_boolean,
     BY_PATH,
     .traits = GIVES_NULLS | CAN_FAIL,
     .bind = bind_exists,
     .is_safe = exists_is_safe,
     .syntax = "JSON_EXISTS(json, path [TRUE or FALSE or UNKNOWN or ERROR ON ERROR])",
     .help = "Whether the path leads to something other than null."},
    {"JSON_VALUE", json_value, WITH_CLAUSES, .bind = bind_value,
     .syntax = "JSON_VALUE(json, path [RETURNING type] [NULL or ERROR or DEFAULT value ON EMPTY] "
               "[the same ON ERROR])",
     .help = "The scalar at the path, as a STRING, BOOLEAN, integer or DOUBLE. Without one, a path "
             "that starts with `lax` is empty, and any other is an error. Both give NULL unless a "
             "clause says otherwise."},
    {"JSON_QUERY", json_query, WITH_CLAUSES, .bind = bind_query,
     .syntax = "JSON_QUERY(json, path [RETURNING ARRAY<STRING>] [WITH [UN]CONDITIONAL WRAPPER] "
               "[NULL or ERROR or EMPTY ARRAY or EMPTY OBJECT ON EMPTY] [the same ON ERROR])",
     .help = "The array or object at the path, with its keys sorted. A wrapper puts what is found "
             "into an array; a conditional one, only what is not an array already."},
    {0},
};
