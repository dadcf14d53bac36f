package optician;

/** Somebody with a name. What the "property" is, only a recorded run can tell a test generator. */
public class NamedEntity {
    private String name;
    private String eyeColor;

    public String getName() {
        return name;
    }

    public void setName(String name) {
        this.name = name;
    }

    public String getEyeColor() {
        return eyeColor;
    }

    public String getProperty() {
        return getEyeColor();
    }

    public void setProperty(String property) {
        eyeColor = property;
    }
}
