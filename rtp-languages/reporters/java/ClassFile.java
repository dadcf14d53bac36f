package rtp_hook;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** Rewrites the methods of a class file. The JDK has a library for this only from version 24 on. */
abstract class ClassFile {
    static final int UTF8 = 1, INTEGER = 3, CLASS = 7, STRING = 8, METHOD = 10, NAME_AND_TYPE = 12;
    static final int NOP = 0x00, BIPUSH = 0x10, LDC_W = 0x13, ALOAD = 0x19, RETURN = 0xb1, INVOKESTATIC = 0xb8;
    /** The most constants in a class, and the most bytes of code in a method. */
    static final int MOST = 0xffff;
    /** The bytes of a constant after its tag, by tag. Text has its own length. */
    private static final int[] SIZES = {-1, 0, -1, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, -1, -1, 3, 2, 4, 4, 2, 2};

    final byte[] bytes;
    final ByteBuffer input;
    int classFlags;
    private final ByteArrayOutputStream newConstants = new ByteArrayOutputStream();
    private String[] texts;
    private int constantCount;

    ClassFile(byte[] bytes) {
        this.bytes = bytes;
        input = ByteBuffer.wrap(bytes);
    }

    /** Writes what takes the place of the method at `at`, and returns how many methods that is. With none it stays. */
    abstract int replace(DataOutputStream output, int at, int flags, String name, String descriptor) throws IOException;

    /** Null if no method was replaced. */
    byte[] rewritten() throws IOException {
        constantCount = input.getChar(8);
        texts = new String[constantCount];
        int at = 10;
        for (int index = 1; index < texts.length; index++) {
            int tag = bytes[at++];
            if (tag == UTF8) {
                texts[index] = new String(bytes, at + 2, input.getChar(at), StandardCharsets.UTF_8);
                at += 2 + input.getChar(at);
            }
            at += SIZES[tag];
            // A long or a double takes two places.
            index += SIZES[tag] == 8 ? 1 : 0;
        }
        int constantsEnd = at;
        classFlags = input.getChar(at);
        at += 8 + 2 * input.getChar(at + 6);
        int fieldCount = input.getChar(at);
        at += 2;
        for (int field = 0; field < fieldCount; field++) {
            at = endOfMember(at);
        }

        int methodsStart = at + 2, methodCount = 0;
        boolean isAltered = false;
        ByteArrayOutputStream methods = new ByteArrayOutputStream();
        DataOutputStream output = new DataOutputStream(methods);
        at = methodsStart;
        for (int method = 0; method < input.getChar(methodsStart - 2); method++, at = endOfMember(at)) {
            int count = replace(output, at, input.getChar(at), textAt(at + 2), textAt(at + 4));
            if (count == 0) {
                output.write(bytes, at, endOfMember(at) - at);
            }
            methodCount += Math.max(count, 1);
            isAltered |= count > 0;
        }
        if (constantCount > MOST) {
            throw new IOException("the class has too many constants");
        }

        ByteArrayOutputStream result = new ByteArrayOutputStream();
        output = new DataOutputStream(result);
        output.write(bytes, 0, 8);
        output.writeShort(constantCount);
        output.write(bytes, 10, constantsEnd - 10);
        newConstants.writeTo(output);
        output.write(bytes, constantsEnd, methodsStart - 2 - constantsEnd);
        output.writeShort(methodCount);
        methods.writeTo(output);
        output.write(bytes, at, bytes.length - at);
        return isAltered ? result.toByteArray() : null;
    }

    /** Whether the name and descriptor of a method start as one of `wanted`. */
    static boolean isAmong(String method, String[] wanted) {
        for (String start : wanted) {
            if (method.startsWith(start)) {
                return true;
            }
        }
        return false;
    }

    /** The text whose number is at this place. */
    String textAt(int at) {
        return texts[input.getChar(at)];
    }

    int endOfMember(int start) {
        int at = start + 8;
        for (int attribute = 0; attribute < input.getChar(start + 6); attribute++) {
            at = endOfAttribute(at);
        }
        return at;
    }

    int endOfAttribute(int start) {
        return start + 6 + input.getInt(start + 2);
    }

    static void instruction(DataOutputStream code, int operation, int constant) throws IOException {
        code.write(operation);
        code.writeShort(constant);
    }

    int method(String type, String name, String descriptor) throws IOException {
        return constant(METHOD, constant(CLASS, text(type)), constant(NAME_AND_TYPE, text(name), text(descriptor)));
    }

    int text(String text) throws IOException {
        newConstants.write(UTF8);
        new DataOutputStream(newConstants).writeUTF(text);
        return constantCount++;
    }

    /** Each of the `parts` has two bytes. */
    int constant(int tag, int... parts) throws IOException {
        newConstants.write(tag);
        for (int part : parts) {
            new DataOutputStream(newConstants).writeShort(part);
        }
        return constantCount++;
    }
}
