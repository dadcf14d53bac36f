package rtp_hook;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.reflect.Modifier;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * Puts a call at the start of methods: of {@link Recorder#hit} in the project, and of {@link Reads#note} in the JDK.
 *
 * <p>No member is added, so reflection sees the class as it was, and so does a stack trace.
 */
final class Probes extends ClassFile {
    /** The bytes of a probe. A switch keeps its padding because this is a multiple of four. */
    private static final int SHIFT = 8;
    private static final int GOTO = 0xa7;

    private final String type;
    private final boolean isOfProject;
    private int callee;

    Probes(byte[] bytes, String type, boolean isOfProject) {
        super(bytes);
        this.type = type;
        this.isOfProject = isOfProject;
    }

    @Override
    int replace(DataOutputStream output, int at, int flags, String name, String descriptor) throws IOException {
        int kind = isOfProject ? 0 : Reads.kindOf(type, name + descriptor);
        if (kind < 0 || Modifier.isAbstract(flags) || Modifier.isNative(flags)) {
            return 0;
        }
        ByteArrayOutputStream first = new ByteArrayOutputStream(), last = new ByteArrayOutputStream();
        if (isOfProject) {
            writeHit(first, "[\"ran\"," + Events.quote(type) + "," + Events.quote(name + descriptor) + "]");
        } else {
            boolean isOfThis = Modifier.isStatic(flags) || type.equals("java/io/File") || kind == Reads.MEMBERS || kind == Reads.ENTRIES;
            first.write(new byte[] {ALOAD, (byte) (isOfThis ? 0 : 1), BIPUSH, (byte) kind, NOP});
            instruction(new DataOutputStream(first), INVOKESTATIC, method("rtp_hook/Reads", "note", "(Ljava/lang/Object;I)V"));
        }
        if (name.equals("<clinit>")) {
            writeHit(last, "[\"initialised\"," + Events.quote(type) + ",\"\"]");
        }
        output.write(bytes, at, 8);
        for (int part = at + 8; part < endOfMember(at); part = endOfAttribute(part)) {
            if (textAt(part).equals("Code")) {
                writeAttribute(output, part, code(part + 6, first.toByteArray(), last.toByteArray()));
            } else {
                output.write(bytes, part, endOfAttribute(part) - part);
            }
        }
        return 1;
    }

    private void writeHit(ByteArrayOutputStream code, String line) throws IOException {
        int number = Recorder.numberOf(line);
        callee = callee != 0 ? callee : method("rtp_hook/Recorder", "hit", "(I)V");
        code.write(new byte[] {NOP, NOP});
        instruction(new DataOutputStream(code), LDC_W, constant(INTEGER, number >>> 16, number));
        instruction(new DataOutputStream(code), INVOKESTATIC, callee);
    }

    /** The body of a `Code` attribute, with `first` before its code and `last` before a `return` at its end. */
    private byte[] code(int start, byte[] first, byte[] last) throws IOException {
        int length = input.getInt(start + 4), end = start + 8 + length;
        boolean hasLast = last.length > 0 && (bytes[end - 1] & 0xff) == RETURN && (length < 3 || (bytes[end - 3] & 0xff) != GOTO);
        if (length + 2 * SHIFT > MOST) {
            throw new IOException("the method is too long");
        }
        ByteArrayOutputStream result = new ByteArrayOutputStream();
        DataOutputStream output = new DataOutputStream(result);
        output.writeShort(Math.max(2, input.getChar(start)));
        output.write(bytes, start + 2, 2);
        output.writeInt(length + (hasLast ? 2 : 1) * SHIFT);
        output.write(first);
        output.write(bytes, start + 8, length - 1);
        output.write(hasLast ? last : new byte[0]);
        output.write(bytes[end - 1]);

        ByteBuffer handlers = copy(end, end + 2 + 8 * input.getChar(end));
        for (int at = 2; at < handlers.limit(); at += 8) {
            shift(handlers, at, at + 2, at + 4);
        }
        output.write(handlers.array());
        int at = end + handlers.limit(), count = input.getChar(at);
        output.writeShort(count);
        for (at += 2; count > 0; count--, at = endOfAttribute(at)) {
            writeAttribute(output, at, shifted(textAt(at), copy(at + 6, endOfAttribute(at))));
        }
        return result.toByteArray();
    }

    /** An attribute of code, for code that starts later. Those that the JVM does not read stay as they are. */
    private static byte[] shifted(String name, ByteBuffer table) {
        boolean hasVariables = name.startsWith("LocalVariable");
        if (name.equals("StackMapTable") && table.getChar(0) > 0) {
            return shiftedFrames(table);
        } else if (hasVariables || name.equals("LineNumberTable")) {
            for (int at = 2; at < table.limit(); at += hasVariables ? 10 : 4) {
                if (table.getChar(at) > 0) {
                    shift(table, at);
                } else if (hasVariables) {
                    shift(table, at + 2);
                }
            }
        }
        return table.array();
    }

    /** Section 4.7.4 of the JVM's specification has the kinds of frame. Each counts from the one before. */
    private static byte[] shiftedFrames(ByteBuffer table) {
        for (int at = 2; at < table.limit(); ) {
            int kind = table.get(at) & 0xff;
            at += kind < 128 ? 1 : 3;
            if (kind == 255) {
                at = shiftTypes(table, at + 2, table.getChar(at));
                at = shiftTypes(table, at + 2, table.getChar(at));
            } else {
                at = shiftTypes(table, at, (kind >= 64 && kind <= 247) ? 1 : Math.max(0, kind - 251));
            }
        }
        int kind = table.get(2) & 0xff;
        if (kind >= 128) {
            shift(table, 3);
            return table.array();
        }
        // The short kinds hold their offset in the same byte, so the first frame takes its long form.
        ByteBuffer longer = ByteBuffer.allocate(table.limit() + 2).putChar(table.getChar(0));
        longer.put((byte) (kind < 64 ? 251 : 247)).putChar((char) (kind % 64 + SHIFT));
        return longer.put(table.array(), 3, table.limit() - 3).array();
    }

    /** Returns the end of `count` types. An object that is not yet initialised has the place of its `new`. */
    private static int shiftTypes(ByteBuffer table, int at, int count) {
        int object = 7, uninitialised = 8;
        for (; count > 0; count--, at += table.get(at) >= object ? 3 : 1) {
            if (table.get(at) == uninitialised) {
                shift(table, at + 1);
            }
        }
        return at;
    }

    private static void shift(ByteBuffer table, int... places) {
        for (int at : places) {
            table.putChar(at, (char) (table.getChar(at) + SHIFT));
        }
    }

    private ByteBuffer copy(int start, int end) {
        return ByteBuffer.wrap(Arrays.copyOfRange(bytes, start, end));
    }

    /** It has the name of the attribute at `at`. */
    private void writeAttribute(DataOutputStream output, int at, byte[] body) throws IOException {
        output.write(bytes, at, 2);
        output.writeInt(body.length);
        output.write(body);
    }
}
