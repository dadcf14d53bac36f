package rtp_junit;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** What a test calls to report a value. */
public final class Probe {
    static final List<Object> SEEN = Collections.synchronizedList(new ArrayList<>());

    /** Reports a string, character, number or truth value, and only the number of the probe for anything else. */
    public static void see(int number, Object value) {
        String kind = null;
        if (value instanceof String || value instanceof Character) {
            boolean whole = value.toString().codePoints().noneMatch(point -> point >= 0xd800 && point <= 0xdfff);
            kind = whole ? "text" : null;
        } else if (value instanceof Byte || value instanceof Short || value instanceof Integer || value instanceof Long) {
            kind = "int";
        } else if (value instanceof Float || value instanceof Double) {
            kind = "float";
        } else if (value instanceof Boolean) {
            kind = "bool";
        }
        SEEN.add(kind == null ? Arrays.asList(number, "other", "") : Arrays.asList(number, kind, value.toString()));
    }
}
